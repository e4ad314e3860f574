description: Who gets how much back for a returned order

inputs:
  orderId: {type: String, required: true}
  total: {type: Number, min: 0, required: true, description: What the customer paid}
  daysSinceDelivery: {type: Number, min: 0, required: true}
  reason: {type: String, values: [changed-mind, damaged, wrong-item], required: true}
  tier: {type: String, values: [gold, silver, basic], required: true}
  message: {type: String, untrusted: true, description: What the customer wrote}

rules:
  # The shop's terms: "Return it within 30 days of delivery." Day 30 is still in time.
  - name: too-late
    when:
      - {key: daysSinceDelivery, greaterOrEqual: 30}
      - not: {condition: our-fault}
    then:
      - set: {refund: 0, decision: declined}
      - stop: true

  - name: our-fault
    when: {condition: our-fault}
    then:
      - set: {refund: {key: total}}
    else:
      - lookup: restocking-fees.csv  # finance keeps this table
      - set: {refund: {expr: "round(total * (1 - feeRate), 2)"}}

  - name: add-goodwill
    then:
      - run: goodwill

  - name: may-leave
    when: {key: message, ai: Does the customer say that they will stop buying from us?}
    then:
      - append: {flags: churn-risk}

  - name: large-refund
    when: {key: refund, greaterThan: 500}
    then:
      - human: manager-review
        prompt: Approve this refund?
        timeout: 3 days
        outputs:
          approved: {type: Boolean, required: true}

  - name: not-approved
    when:
      - {key: refund, greaterThan: 500}
      - {key: approved, equals: false}
    then:
      - set: {decision: declined}
      - stop: true

  - name: pay
    when: {key: refund, greaterThan: 0}
    then:
      - do: pay-out

# `casewright safety` proves these for every input, whatever the model or the manager answers.
invariants:
  - name: no-refund-for-a-late-change-of-mind
    when:
      - {key: daysSinceDelivery, greaterThan: 30}
      - {key: reason, equals: changed-mind}
    expected:
      capabilities: {forbidden: refund-order}

  - name: never-refunds-twice
    expected:
      calls:
        - {name: refund-order, times: {lessOrEqual: 1}}
