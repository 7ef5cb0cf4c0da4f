"""From a kernel's GLSL to a pipeline."""
