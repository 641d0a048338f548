"""Where an expression stands in its sentence: `given` by the file, or found by the `locator`.

For inflected expressions the locator uses `alignment`, which compares words with `inflection`.
"""
