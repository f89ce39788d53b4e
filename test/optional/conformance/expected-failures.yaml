# What Skillyard does not pass in the official MCP conformance suite, and why.
# An entry is a whole scenario, or `scenario:check`. A warning counts as a failure, and a stale entry fails the test.

- reason: The only prompts are those of imported servers, and this project imports none. Instructions travel by the Skills extension.
  both:
    - completion-complete
    - prompts-list
    - prompts-get-simple
    - prompts-get-with-args
    - prompts-get-embedded-resource
    - prompts-get-with-image
  2026-07-28:
    - caching:sep-2549-prompts-list-caching-hints
    - input-required-result-non-tool-request

- reason: These read fixed test:// addresses. Skillyard's resources are skill:// and skillyard-file:, and no skill adds others.
  both:
    - resources-read-text
    - resources-read-binary
    - resources-templates-read

- reason: Skillyard offers no subscriptions to resources.
  2025-11-25:
    - resources-subscribe
    - resources-unsubscribe

- reason: A skill cannot use the client's model or roots, so no skill requires a capability of the client.
  2025-11-25:
    - tools-call-sampling
  2026-07-28:
    - server-stateless:sep-2575-server-rejects-undeclared-capability
    - server-stateless:sep-2575-missing-capability-http-400
    - input-required-result-basic-sampling
    - input-required-result-basic-list-roots
    - input-required-result-capability-check
    - input-required-result-multiple-input-requests

- reason: A skill cannot put a form of its own to the user. The only question is Skillyard's, for approval.
  2025-11-25:
    - elicitation-sep1034-defaults
    - elicitation-sep1330-enums
  2026-07-28:
    - input-required-result-basic-elicitation
    - input-required-result-ignore-extra-params
    - input-required-result-multi-round
    - tasks-mrtr-composition
    - tasks-mrtr-input:tasks-mrtr-partial-fulfillment

- reason: Model providers refuse a tool list over allOf or if at a schema's root, so it is listed flat. Calls are held to all of it.
  2026-07-28:
    - json-schema-2020-12:sep-2106-composition-keywords-preserved
    - json-schema-2020-12:sep-2106-conditional-keywords-preserved

- reason: Whatever a skill does, a crash included, is a tool result. It cannot cause a protocol error.
  2026-07-28:
    - tasks-lifecycle:sep-2663-tasks-get-status-failed

- reason: No skill requires tasks. A client without them gets a plain call.
  2026-07-28:
    - tasks-required-task-error
