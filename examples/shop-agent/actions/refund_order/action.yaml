description: Send money back for an order.
tier: irreversible
inputSchema:
  additionalProperties: false
  properties: {order_id: {type: string}, amount: {type: number}}
  required: [order_id, amount]
  type: object
