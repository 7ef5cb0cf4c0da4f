// result[o] = the sum over k of signal[o + k - lead] * taps[k], leaving out terms that fall off the signal.
// An invocation makes RUN neighbouring outputs from a window that slides through its registers. RUN is odd,
// so that neighbouring invocations read different banks. The taps may be split into parts, as matmul's K is.
layout(local_size_x = 256) in;

#define SIGNAL 0
#define TAPS 1
#define RESULT 2

#define TILE (256u * RUN)
#define CHUNK (16u * RUN)

shared T signal[TILE + CHUNK];
shared T taps[CHUNK];

#define ACCUMULATE(from, to, has_tap, has_signal) \
    for (uint k = from; k < to; k += RUN) { \
        [[unroll]] for (uint j = 0u; j < RUN; j++) { \
            if (has_tap) { \
                window[(j + RUN - 1u) % RUN] = signal[own + k + j + RUN - 1u]; \
                T tap = taps[k + j]; \
                [[unroll]] for (uint i = 0u; i < RUN; i++) { \
                    if (has_signal) sums[i] = multiply_add_T(window[(i + j) % RUN], tap, sums[i]); \
                } \
            } \
        } \
    }

void main() {
    uint n = parameter(0), m = parameter(3), outputs = parameter(7), part_length = parameter(8);
    uint tiles = (outputs + TILE - 1u) / TILE, part = group_index() / tiles, first = group_index() % tiles * TILE;
    if (part >= parameter(9)) return;
    uint thread = gl_LocalInvocationID.x, own = thread * RUN, stop = min(m, (part + 1u) * part_length);
    T sums[RUN], window[RUN];
    [[unroll]] for (uint i = 0u; i < RUN; i++) sums[i] = cast_u32_T(0u);

    for (uint start = part * part_length; start < stop; start += CHUNK) {
        // Places before the signal wrap round, to beyond it.
        uint origin = first + start - parameter(6), count = min(CHUNK, stop - start), last = origin + TILE + count - 2u;
        if (origin >= n && last >= n && origin < last) continue;
        [[unroll]] for (uint i = 0u; i <= RUN; i++) {
            uint e = thread + 256u * i;
            if (e < TILE + count) signal[e] = cast_U_T(load_U(SIGNAL, parameter(1) + min(origin + e, n - 1u) * parameter(2)));
        }
        if (thread < count) taps[thread] = cast_U_T(load_U(TAPS, parameter(4) + (start + thread) * parameter(5)));
        barrier();
        [[unroll]] for (uint i = 0u; i < RUN; i++) window[i] = signal[own + i];
        uint whole = origin < n && last < n ? count / RUN * RUN : 0u;
        ACCUMULATE(0u, whole, true, true)
        // Off the ends, zeros will not do: an infinite tap would make NaNs of them.
        ACCUMULATE(whole, count, k + j < count, origin + own + k + j + i < n)
        barrier();
    }

    [[unroll]] for (uint i = 0u; i < RUN; i++) signal[own + i] = sums[i];
    barrier();
    [[unroll]] for (uint i = 0u; i < RUN; i++) {
        uint e = thread + 256u * i;
        if (first + e < outputs) store_T(RESULT, part * outputs + first + e, signal[e]);
    }
}
