id: text-diff
description: >-
  Compares two versions of a text line by line, and gives a unified diff with the number of lines added and removed.
  Use it to show exactly what an edit changed.
tags: [text]
side_effect: false
timeout_ms: 10000
retry_policy: { max_attempts: 1 } # The same input would only fail the same way.

input_schema:
  type: object
  required: [before, after]
  properties:
    before: { type: string, maxLength: 1000000, description: The old text }
    after: { type: string, maxLength: 1000000, description: The new text }
    context_lines: { type: integer, minimum: 0, default: 3, description: Unchanged lines to show around each change }

output_schema:
  type: object
  required: [diff, added, removed]
  properties:
    diff: { type: string, description: Empty when the texts are the same }
    added: { type: integer }
    removed: { type: integer }

examples:
  - request: What changed between these two drafts?
    input: { before: "tea\nmilk\n", after: "tea\nlemon\n" }
    output: { diff: "--- before\n+++ after\n@@ -1,2 +1,2 @@\n tea\n-milk\n+lemon\n", added: 1, removed: 1 }
  - input: { before: same, after: same }
    output: { diff: "", added: 0, removed: 0 }
