id: handbook-search
description: >-
  Finds the lines of the team's handbook that hold all the given words, in any letter case.
  Use it to answer questions about leave, expenses and other house rules.
tags: [text]
side_effect: false
retry_policy: { max_attempts: 1 }

filesystem:
  folders: { docs: read } # skillyard.yaml gives the path.

input_schema:
  type: object
  required: [query]
  properties:
    query: { type: string, pattern: '\S', maxLength: 200, description: The words to look for }
    limit: { type: integer, minimum: 1, maximum: 100, default: 20, description: The most lines to give }

output_schema:
  type: object
  required: [matches, more]
  properties:
    matches:
      type: array
      items:
        type: object
        required: [file, line, text]
        properties:
          file: { type: string }
          line: { type: integer }
          text: { type: string }
    more: { type: boolean, description: Whether further lines match }

examples:
  - request: What does the handbook say about receipts?
    input: { query: RECEIPT keep }
    folders: { docs: test/docs }
    output: { matches: [{ file: money/expenses.md, line: 3, text: Keep every receipt. }], more: false }
  - input: { query: submarine }
    folders: { docs: test/docs }
    output: { matches: [], more: false }
