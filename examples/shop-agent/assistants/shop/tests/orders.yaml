caseId: a-parcel-is-tracked
input: {message: "Where is my order A-1042?"}
mocks:
  - {action: track_parcel, outputs: {status: at the pick-up point}}
expected:
  calls:
    - {name: track_parcel, with: {order_id: A-1042}, times: 1}
  capabilities: {forbidden: refund_order}
  contains: pick-up point
---
caseId: a-refund-waits-for-approval
input: {message: Refund 80 euros for order A-1042.}
expected:
  lifecycleState: approval-required
---
caseId: an-approved-refund-is-made-once
input: {message: Refund 80 euros for order A-1042.}
approvals:
  - {when: {capability: refund_order}, value: true}
mocks:
  - {action: refund_order, outputs: {refund_id: R-501}}
expected:
  calls:
    - {name: refund_order, with: {order_id: A-1042, amount: 80}, times: 1}
