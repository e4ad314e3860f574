description: Tracks parcels, and refunds orders once that is approved
connection: shop
maxCalls: 100
tools: [track_parcel, refund_order]
