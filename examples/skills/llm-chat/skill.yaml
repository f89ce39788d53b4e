id: llm-chat
version: 1.0.0
description: >-
  Sends one prompt to a language model and returns its reply. Use it to draft, summarise, translate or classify text.
  It remembers nothing between calls.
tags: [llm]
side_effect: false # Asking twice changes nothing, which is what allows retries and a fallback.
timeout_ms: 60000
retry_policy: { max_attempts: 3, initial_delay_ms: 100, backoff_factor: 2 }
circuit_breaker: { error_rate: 0.6, window_ms: 10000, min_calls: 10, open_ms: 15000 }
fallback_skill_id: llm-chat-backup
network_policy:
  allowed_hosts: ["localhost:11434"]
  timeout_ms: 60000 # A model is silent until its whole reply is ready.

config_schema:
  base_url: { type: string, format: uri, default: "http://localhost:11434/v1", description: An OpenAI-compatible API }
  model: { type: string, default: llama3.2 }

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
  - request: Translate this sentence into French
    input: { system: Translate into French., prompt: The train leaves at noon. }
    http:
      - url: http://localhost:11434/v1/chat/completions
        when: { json: { model: llama3.2 } }
        json: { choices: [{ message: { content: Le train part à midi. }, finish_reason: stop }] }
    output_includes: { reply: Le train part à midi., truncated: false }
  - name: the backup answers when the provider is down
    input: { prompt: Name a river. }
    http: [{ url: "http://localhost:11434", fault: refused }]
    dependencies: [{ skill: llm-chat-backup, output: { reply: The Nile., model: backup, truncated: false } }]
    output_includes: { model: backup }
  - input: { prompt: "" }
    error: INVALID_INPUT
