id: html-to-pdf
version: 1.0.0
description: >-
  Prints an HTML page to a PDF file, as a browser would. The page cannot reach the network,
  so put its styles in the HTML, and its images in data: URLs.
tags: [documents]
side_effect: false
timeout_ms: 60000
retry_policy: { max_attempts: 1 }

programs: [chromium]
limits: { memory_mb: 1024 }

input_schema:
  type: object
  required: [html]
  properties:
    html: { type: string, minLength: 1, description: The whole page }

output_schema:
  type: object
  required: [pdf]
  properties:
    pdf: { type: string, format: file }

examples:
  - request: Make a PDF of this invoice.
    input: { html: <h1>Invoice 7</h1> }
