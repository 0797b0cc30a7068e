"""Size limits for a pillar. Each is far above real use, and makes a mistake fail quickly."""

#: Bytes in a file, and characters that a template renders or holds in one value.
SIZE = 50_000_000
#: Keys and values in a file, with its aliases written out.
VALUES = 3_000_000
#: A string counts as one more value for each of this many characters.
CHARACTERS_PER_VALUE = 32
#: Levels of nesting.
DEPTH = 100
#: Loop iterations and calls in a template.
TEMPLATE_STEPS = 2_000_000
#: CPU seconds for a template, and for one that has written more than LARGE_OUTPUT characters.
TEMPLATE_SECONDS = 3
LARGE_TEMPLATE_SECONDS = 10
LARGE_OUTPUT = 1_000_000
#: CPU seconds for a regular expression in top.sls.
TARGET_SECONDS = 1
#: Bytes, roughly, in all the values that a template makes.
TEMPLATE_MEMORY = 400_000_000
#: Includes in a tree. Together they may hold SIZE characters, a file counted each time that it is included.
INCLUDES = 50_000
#: Bits in a number that a template computes.
NUMBER_BITS = 4096
#: Recipes in one `recovery` section, steps in one of them, and characters in its `message`.
RECIPES = 100
RECIPE_STEPS = 20
PATTERN = 1000

TOO_LARGE = f"This is more than {SIZE // 1_000_000} MB, the limit for a pillar file."
TOO_DEEP = f"This is nested more than {DEPTH} levels deep, which is the limit."
TOO_MANY = f"This holds more than {VALUES:,} values once its aliases are written out, which is the limit."
TOO_MANY_FROM_ROLES = f"The roles give the machines more than {VALUES:,} values in all, which is the limit."
TOO_MANY_INCLUDES = f"This makes more than {INCLUDES:,} includes, or {SIZE // 1_000_000} MB of them, the limit."
