"""Filtering, a short-time Fourier transform, mel-like bands and peak tracking for a long recording."""

import numpy

SIZES = {
    "tiny": {"samples": 3000, "frame": 64},
    "small": {"samples": 400_000, "frame": 512},
    "large": {"samples": 20_000_000, "frame": 1024},
}
RTOL = 1e-9


def inputs(rng, samples, frame):
    t = numpy.arange(samples) / samples
    signal = numpy.sin(samples * (0.2 * t + 0.6 * t**2)) + 0.3 * rng.standard_normal(samples)
    taps = numpy.sinc(0.6 * numpy.arange(-15, 16)) * numpy.hamming(31)
    return signal, taps / taps.sum(), frame


def run(np, signal, taps, frame):
    emphasised = signal[1:] - 0.97 * signal[:-1]
    filtered = np.convolve(emphasised, taps, mode="same")
    hop = frame // 2
    blocks = filtered[: len(filtered) // hop * hop].reshape(-1, hop)
    frames = np.concatenate([blocks[:-1], blocks[1:]], axis=1) * np.hanning(frame)
    power = np.abs(np.fft.rfft(frames, axis=1)) ** 2
    bins = np.arange(hop + 1)
    centres = np.linspace(0, hop, 26)[1:-1, None]
    bands = 10 * np.log10(power @ np.maximum(0, 1 - np.abs(bins - centres) * 25 / hop).T + 1e-12)
    centroid = (power * bins).sum(axis=1) / power.sum(axis=1)
    crossings = (np.diff(np.signbit(blocks), axis=1) != 0).mean(axis=1)
    return bands - bands.mean(axis=0), centroid, power.argmax(axis=1), crossings
