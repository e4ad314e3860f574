description: An invented price list for orders, with discounts by line, tax and shipping
inputs:
  customer.tier: {type: String, values: [gold, silver, basic], required: true}
  customer.country: {type: String, required: true}
  coupon: {type: String}
  lines:
    type: List
    required: true
    items:
      sku: {type: String, required: true}
      category: {type: String, values: [books, food, tools, toys], required: true}
      quantity: {type: Number, min: 1, required: true}
      price: {type: Number, min: 0, required: true}
      weight: {type: Number, min: 0, required: true}
rules:
  - {name: terms, then: [lookup: terms.csv]}
  - name: lines
    then:
      - set:
          priced:
            expr: >-
              for line in lines return {
                sku: line.sku,
                net: round(line.quantity * line.price * (if line.quantity >= 10 then 0.9 else 1), 2),
                tax: round(net * (if line.category in ["books", "food"] then 0.14 else 0.255), 2)}
          subtotal: {expr: sum(priced.net)}
          tax: {expr: sum(priced.tax)}
          weight: {expr: "sum(for line in lines return line.quantity * line.weight)"}
          discount: {expr: "round(subtotal * rebate, 2)"}
  - name: coupon
    when: [{key: coupon, equals: TOYS10}, {expr: 'count(lines[category = "toys"]) >= 2'}]
    then: [set: {discount: {expr: discount + 10}}]
  - name: shipping
    when: {expr: subtotal >= freeFrom}
    then: [set: {shipping: 0}]
    else: [set: {shipping: {expr: "4.9 + ceiling(weight / 1000) * 0.6"}}]
  - name: review
    when: {expr: "some line in lines satisfies line.quantity * line.price > 2000"}
    then: [set: {review: true}]
    else: [set: {review: false}]
  - {name: total, then: [set: {total: {expr: subtotal - discount + tax + shipping}}]}
