"""Where an expression stands in its sentence: `given` by the file, or found by the `locator`.

For inflected expressions the locator uses `alignment`, which compares words with `inflection`.
The `lexicon` matches a whole list against any sentence, by each entry's stricter `patterns`.
"""
