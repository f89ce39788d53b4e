id: transfer
version: 1.0.0
description: Moves money from one account to another. If the payee cannot be credited, the payer is refunded.
tags: [finance]

input_schema:
  type: object
  required: [from, to, cents]
  properties:
    from: { type: string, description: The payer's account }
    to: { type: string, description: The payee's account }
    cents: { type: integer, minimum: 1, description: How much to move }

# Steps with side effects run in the order written.
steps:
  - id: debit
    skill: ledger-post
    input: { account: "${input.from}", cents: "${-input.cents}", memo: "To ${input.to}" }
    compensate:
      skill: ledger-post
      input: { account: "${input.from}", cents: "${input.cents}", memo: "Refund of entry ${steps.debit.entry}" }

  - id: credit
    skill: ledger-post
    input: { account: "${input.to}", cents: "${input.cents}", memo: "From ${input.from}" }

output: { debit: "${steps.debit.entry}", credit: "${steps.credit.entry}" }

output_schema:
  type: object
  required: [debit, credit]
  properties:
    debit: { type: integer, description: The entry on the payer's account }
    credit: { type: integer, description: The entry on the payee's account }

examples:
  - input: { from: A-1, to: B-2, cents: 500 }
    dependencies:
      - { skill: ledger-post, input: { account: A-1, cents: -500 }, output: { entry: 1 } }
      - { skill: ledger-post, input: { account: B-2, cents: 500 }, output: { entry: 2 } }
    output: { debit: 1, credit: 2 }
  - name: the payer is refunded when the payee's account is closed
    input: { from: A-1, to: B-2, cents: 500 }
    dependencies:
      - { skill: ledger-post, input: { account: A-1, cents: -500 }, output: { entry: 1 } }
      - { skill: ledger-post, input: { account: B-2 }, error: INVALID_INPUT, message: The account is closed. }
      - { skill: ledger-post, input: { account: A-1, cents: 500 }, output: { entry: 2 } }
    error: SKILL_EXECUTION_FAILED
    error_includes: Undone
