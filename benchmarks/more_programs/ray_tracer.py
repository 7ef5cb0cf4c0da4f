"""Spheres with diffuse light, shadows and one reflection."""

SIZES = {
    "tiny": {"height": 30, "width": 41, "spheres": 4},
    "small": {"height": 300, "width": 400, "spheres": 6},
    "large": {"height": 1500, "width": 2000, "spheres": 8},
}
RTOL = 1e-6


def inputs(rng, height, width, spheres):
    centres = rng.uniform([-3, -2, 5], [3, 2, 9], (spheres, 3))
    return centres, rng.uniform(0.5, 1.2, spheres), rng.random((spheres, 3)), height, width


def run(np, centres, radii, colours, height, width):
    def unit(v):
        return v / np.linalg.norm(v, axis=-1, keepdims=True)

    def nearest(origin, direction):
        best = np.full(direction.shape[:-1], np.inf)
        which = np.zeros(direction.shape[:-1], dtype=int)
        for k in range(len(radii)):
            offset = origin - centres[k]
            b = np.sum(offset * direction, axis=-1)
            discriminant = b**2 - np.sum(offset**2, axis=-1) + radii[k] ** 2
            t = -b - np.sqrt(np.maximum(discriminant, 0))
            closer = (discriminant > 0) & (t > 1e-4) & (t < best)
            best, which = np.where(closer, t, best), np.where(closer, k, which)
        return best, which

    x, y = np.meshgrid(np.linspace(-0.8, 0.8, width), np.linspace(0.6, -0.6, height))
    direction = unit(np.stack([x, y, np.ones_like(x)], axis=-1))
    origin, image = np.zeros_like(direction), np.zeros_like(direction)
    light, strength = np.array([5.0, 6.0, -2.0]), np.ones((height, width))
    for _ in range(2):
        distance, which = nearest(origin, direction)
        hit = np.isfinite(distance)
        origin = origin + direction * np.where(hit, distance, 0)[..., None]
        normal, towards = unit(origin - centres[which]), unit(light - origin)
        lit = np.isinf(nearest(origin, towards)[0])
        shade = 0.1 + np.clip(np.sum(normal * towards, axis=-1), 0, None) * lit
        strength = strength * hit
        image += colours[which] * (shade * strength)[..., None]
        direction = direction - 2 * np.sum(direction * normal, axis=-1, keepdims=True) * normal
        strength = strength * 0.4
    return (np.clip(image, 0, 1) ** (1 / 2.2),)
