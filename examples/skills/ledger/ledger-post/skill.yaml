id: ledger-post
version: 1.0.0
description: Books one entry on one account of a ledger. To move money between two accounts, use transfer.
tags: [finance]
side_effect: true
timeout_ms: 10000
limits: { max_concurrent: 8 }
network_policy:
  allowed_hosts: ["localhost:8700"]

config_schema:
  base_url:
    type: string
    format: uri
    default: http://localhost:8700
    description: >-
      A ledger of your own. POST /entries takes this skill's input and answers { entry }, or a 4xx status with
      { error } if it booked nothing. It must honour the Idempotency-Key header.

input_schema:
  type: object
  required: [account, cents]
  properties:
    account: { type: string, description: The account's number }
    cents: { type: integer, description: Negative for a debit }
    memo: { type: string, description: Shown on the statement }

output_schema:
  type: object
  required: [entry]
  properties:
    entry: { type: integer, description: The ledger's number for it }

examples:
  - input: { account: A-1, cents: 500 }
    http:
      - url: http://localhost:8700/entries
        when: { json: { account: A-1, cents: 500 } }
        json: { entry: 1 }
    output: { entry: 1 }
  - input: { account: A-1, cents: 500 }
    http: [{ url: "http://localhost:8700", fault: refused }]
    error: SKILL_EXECUTION_FAILED
    error_includes: not running
