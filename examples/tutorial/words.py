import collections
import re

WORD = re.compile(r"[a-z]+")


def split(text):
    return WORD.findall(text.lower())


def stem(word):
    return word.rstrip("s")


def count(text):
    return collections.Counter(map(stem, split(text)))
