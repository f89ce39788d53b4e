id: text-stats
version: 1.0.0
description: >-
  Counts the characters, words, sentences and lines of a text in any language, and estimates its reading time.
  Use it to check a text against a length limit instead of guessing.
tags: [text]
side_effect: false

input_schema:
  type: object
  required: [text]
  properties:
    text: { type: string, maxLength: 1000000, description: The text to measure }

output_schema:
  type: object
  required: [characters, words, sentences, lines, reading_seconds]
  properties:
    characters: { type: integer, description: "As a reader sees them, spaces included: an emoji is one" }
    words: { type: integer }
    sentences: { type: integer, description: An abbreviation before a capital letter counts as a sentence's end }
    lines: { type: integer }
    reading_seconds: { type: integer, description: At 240 words a minute }

examples:
  - request: How many words are in this text?
    input: { text: One folder is one skill. It runs in a sandbox. }
    output: { characters: 46, words: 10, sentences: 2, lines: 1, reading_seconds: 3 }
  - input: { text: "" }
    output: { characters: 0, words: 0, sentences: 0, lines: 0, reading_seconds: 0 }
