"""From a fused group of operations to GLSL."""
