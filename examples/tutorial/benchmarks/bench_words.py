import words

import benchjson as bj

SENTENCE = "The quick brown foxes jump over the lazy dogs. "


@bj.benchmark(axes={"sentences": [10, 100, 1000]})
def split(state, sentences):
    text = SENTENCE * sentences
    state.exec(lambda: words.split(text))


@bj.benchmark(axes={"sentences": [10, 100, 1000]})
def count(state, sentences):
    text = SENTENCE * sentences
    state.exec(lambda: words.count(text))
