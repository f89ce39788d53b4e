id: payment-risk
version: 1.0.0
description: Rates a card payment as low, medium or high risk, and says whether to accept, review or decline it.
group: finance
tags: [payments, risk]
input_schema:
  type: object
  properties:
    amount: { type: number, minimum: 0, description: In US dollars }
    failed_attempts: { type: integer, minimum: 0, default: 0, description: Declined tries with this card today }
    customer:
      type: object
      description: Left out for a guest
      properties:
        verified: { type: boolean }
        account_age_days: { type: integer, minimum: 0 }
      additionalProperties: false
  required: [amount]
output_schema:
  type: object
  properties:
    risk: { enum: [low, medium, high] }
    action: { enum: [accept, review, decline] }
    reason: { type: string }
  required: [risk, action, reason]
  additionalProperties: false
rules:
  table:
    - when: { failed_attempts: { minimum: 3 } }
      output: { risk: high, action: decline, reason: The card was declined three times today. }
    - when: { amount: { minimum: 10000 } }
      output: { risk: high, action: review, reason: The amount is very large. }
    - when:
        customer: { verified: true, account_age_days: { minimum: 30 } }
      output: { risk: low, action: accept, reason: The customer is verified and established. }
    - when: { amount: { exclusiveMaximum: 200 } }
      output: { risk: low, action: accept, reason: The amount is small. }
  default: { risk: medium, action: review, reason: The customer is not known well enough for this amount. }
examples:
  - request: Is a 50 dollar payment from a guest safe to accept?
    input: { amount: 50 }
    output: { risk: low, action: accept, reason: The amount is small. }
  - input: { amount: 900 }
    output: { risk: medium, action: review, reason: The customer is not known well enough for this amount. }
  - input: { amount: 900, customer: { verified: true, account_age_days: 400 } }
    output: { risk: low, action: accept, reason: The customer is verified and established. }
  - input: { amount: 20, failed_attempts: 3 }
    output: { risk: high, action: decline, reason: The card was declined three times today. }
