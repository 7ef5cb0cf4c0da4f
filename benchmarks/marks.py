"""What marking costs loops of plain Python that have no arrays: python benchmarks/marks.py"""

import ast
import time
import timeit

from gpuarray.interop.marks import marked

SOURCE = """
import math, random

class Particle:
    def __init__(self, x, v):
        self.x, self.v = x, v

    def step(self, dt):
        self.x = self.x + self.v * dt
        return self.energy()

    def energy(self):
        return 0.5 * self.v**2

def square(x):
    return x * x

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

def calls():
    total, items = 0, [1, 2, 3]
    for i in range(20000):
        total += square(i) + len(items) + abs(-i) + math.floor(i / 2)

def recursion():
    fib(20)

def objects():
    particles = [Particle(k, 1.0) for k in range(100)]
    for _ in range(100):
        for particle in particles:
            particle.step(0.1)

def words(text="the quick brown fox jumps over the lazy dog " * 1000):
    counts = {}
    for word in text.split():
        key = word.strip().lower()
        counts[key] = counts.get(key, 0) + 1

def table(a="kitten" * 15, b="sitting" * 15):
    d = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i, x in enumerate(a, 1):
        for j, y in enumerate(b, 1):
            d[i][j] = min(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (x != y))

def search(n=5000):
    edges = {k: [(k * 7 + 1) % n, (k * 3 + 2) % n] for k in range(n)}
    seen, stack = set(), [0]
    while stack:
        node = stack.pop()
        for other in edges[node]:
            if other not in seen:
                seen.add(other)
                stack.append(other)
"""


def milliseconds(code, name):
    exec(code, namespace := {"__name__": "__main__"})
    return min(timeit.repeat(namespace[name], timer=time.thread_time, number=3, repeat=15)) / 3e-3


if __name__ == "__main__":
    plain = compile(SOURCE, "<loops>", "exec")
    with_marks = marked(ast.parse(SOURCE), plain)
    for name in ("calls", "recursion", "objects", "words", "table", "search"):
        before, after = milliseconds(plain, name), milliseconds(with_marks, name)
        print(f"{name:10} {before:6.2f} ms {after:6.2f} ms {after / before:5.2f}x")
