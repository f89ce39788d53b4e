id: llm-chat-backup
version: 1.0.0
description: >-
  Sends one prompt to the backup language model. Prefer llm-chat, which turns to this skill by itself when its own
  provider fails.
tags: [llm]
side_effect: false
timeout_ms: 60000
network_policy:
  allowed_hosts: ["localhost:8080"]
  timeout_ms: 60000

config_schema:
  base_url: { type: string, format: uri, default: "http://localhost:8080/v1", description: An OpenAI-compatible API }
  model: { type: string, default: default }

input_schema:
  type: object
  required: [prompt]
  properties:
    prompt: { type: string, minLength: 1, description: The question or task }
    system: { type: string, description: "Standing instructions, such as a tone or a format" }
    max_tokens: { type: integer, minimum: 1, default: 1024, description: The longest reply to allow }

output_schema:
  type: object
  required: [reply, model, truncated]
  properties:
    reply: { type: string }
    model: { type: string, description: The model that answered }
    truncated: { type: boolean, description: Whether the reply was cut off at max_tokens }

examples:
  - request: Ask the backup model
    input: { prompt: Name three rivers. }
    http:
      - url: http://localhost:8080/v1/chat/completions
        json: { choices: [{ message: { content: "Nile, Amazon, Yangtze" }, finish_reason: stop }] }
    output_includes: { reply: "Nile, Amazon, Yangtze" }
