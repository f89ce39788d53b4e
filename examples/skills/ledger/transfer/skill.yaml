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
