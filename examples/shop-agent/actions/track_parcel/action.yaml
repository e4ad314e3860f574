description: Find where the parcel of an order is.
tier: read-only
inputSchema:
  additionalProperties: false
  properties: {order_id: {type: string}}
  required: [order_id]
  type: object
