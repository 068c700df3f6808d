# Generated C: the lexer, the parser and the embedded library.
GEN := $(BUILD)/gen
GENERATED_OBJECTS :=
