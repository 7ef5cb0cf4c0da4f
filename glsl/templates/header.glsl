// Opens every kernel, after the feature flags.
#extension GL_EXT_control_flow_attributes : require
#if ADDRESSES
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#endif
#if INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
#if NARROW_STORAGE
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#endif
#if SUBGROUP_SIZE
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_ballot : require
#endif
