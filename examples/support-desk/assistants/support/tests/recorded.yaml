# A real model had this conversation, and recordings/ has its answers, so it needs no key either.
# It was SmolLM2-1.7B-Instruct, a small open model, on llama.cpp. A proxy put the tools into that
# model's own prompt format. Nothing was edited. Record your own with: casewright test --record
caseId: a-model-refunds-once-it-is-approved
replay: true
input: {message: Refund 80 euros for order A-1042., actor: {roles: [agent]}}
approvals:
  - {when: {capability: refund-order}, value: true}
mocks:
  - {action: refund-order, outputs: {refundId: R-501}}
expected:
  calls:
    - {name: refund-order, with: {orderId: A-1042, amount: 80}, times: 1}
