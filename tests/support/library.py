"""A library that takes only NumPy's own arrays, and keeps and writes them. The tests import it as installed."""

import sys
import types

SOURCE = """
import numpy, sys, warnings

def check(x):
    assert type(x) is numpy.ndarray, type(x)
    return x

class Store:
    def __init__(self):
        self.kept = []

    def keep(self, x):
        self.kept.append(check(x))

    def __getitem__(self, k):
        return self.kept[k % len(self.kept)]

    def __setitem__(self, k, x):
        self.kept[k % len(self.kept)] = check(x)

    def write(self, k, value):
        self[k][...] += value

    def make(self, n, keeps):
        made = numpy.arange(float(n))
        self.kept += [made] * keeps
        return made

class Rows:
    def append(self, x):
        return check(x).sum()

class Box:
    def __mul__(self, x):
        product = numpy.multiply(2, x)
        return [check(y).sum() for y in (product, -x, 2 * x, x * product, x[1:] + 1)]

class Compiled(type):
    def __call__(cls, x):
        return check(x).sum()

def compiled(cls):
    return Compiled(cls.__name__, (), dict(vars(cls)))

def total(*arrays, more=()):
    return sum(float(check(x).sum()) for x in (*arrays, *more))

def first(function):
    return check(function(1)[0]).sum()

def same(a, b):
    return a is b

def call(function, x):
    return check(function(x)).sum()

def complain(x):
    warnings.warn("no", stacklevel=2)
    return sorted(sys._getframe(1).f_locals)
"""

library = sys.modules["installed"] = types.ModuleType("installed")
library.__file__ = "/site-packages/installed.py"
exec(compile(SOURCE, library.__file__, "exec"), vars(library))
