description: An invented motor insurance quote. Who is covered, and for how much a month
inputs:
  born: {type: Date, required: true}
  licensed: {type: Date, required: true}
  starts: {type: Date, required: true}
  movedIn: {type: Date}
  occupation: {type: String, values: [office, trade, courier, retired, student], required: true}
  parking: {type: String, values: [garage, drive, street], required: true}
  cover: {type: String, values: [third-party, theft, full], required: true}
  region: {type: String, values: [city, town, country], required: true}
  carValue: {type: Number, min: 0, max: 500000, required: true}
  power: {type: Number, min: 20, max: 800, required: true}
  distance: {type: Number, min: 0, max: 200000, required: true}
  points: {type: Number, min: 0, max: 20, required: true}
  excess: {type: Number, min: 0, max: 5000, required: true}
  instalments: {type: Number, min: 1, max: 12, required: true}
  modified: {type: Boolean, required: true}
  banned: {type: Boolean, required: true}
  claims:
    type: List
    required: true
    items:
      cost: {type: Number, min: 0, required: true}
      atFault: {type: Boolean, required: true}
      kind: {type: String, values: [collision, theft, glass], required: true}
rules:
  - name: start
    then: [set: {refusals: [], referrals: [], loading: 1, discount: 0}]
  - name: ages
    then:
      - set:
          age: {expr: "years(born, starts)"}
          ageAtRenewal: {expr: "years(born, addMonths(starts, 12))"}
          monthsLicensed: {expr: "months(licensed, starts)"}
  - {name: too-young, when: {key: age, lessThan: 19}, then: [append: {refusals: YOUNG}]}
  - {name: too-old, when: {key: ageAtRenewal, greaterThan: 85}, then: [append: {refusals: OLD}]}
  - {name: banned, when: {key: banned, equals: true}, then: [append: {refusals: BANNED}]}
  - {name: points, when: {key: points, greaterOrEqual: 10}, then: [append: {refusals: POINTS}]}
  - name: value-range
    when: {any: [{key: carValue, lessThan: 1000}, {key: carValue, greaterThan: 90000}]}
    then: [append: {refusals: VALUE}]
  - name: novice-in-a-fast-car
    when: [{key: monthsLicensed, lessThan: 24}, {key: power, greaterThan: 150}]
    then: [append: {refusals: POWER}]
  - name: large-claim
    when: {expr: "some c in claims satisfies c.atFault and c.cost > 9000"}
    then: [append: {refusals: LOSS}]
  - name: courier
    when: [{key: occupation, equals: courier}, {key: distance, greaterThan: 30000}]
    then: [append: {referrals: USE}]
  - name: modified
    when: [{key: modified, equals: true}, {key: cover, in: [theft, full]}]
    then: [append: {referrals: MODIFIED}]
  - name: just-moved
    when: [{key: parking, equals: street}, {expr: "months(movedIn, starts) < 3"}]
    then: [append: {referrals: ADDRESS}]
  - name: thefts
    when: {expr: 'count(claims[kind = "theft"]) >= 2'}
    then: [append: {referrals: THEFTS}]
  - {name: base, then: [{lookup: base.csv, hit: unique}]}
  - {name: band, then: [{lookup: band.csv, hit: unique}]}
  - {name: factor, then: [lookup: factor.csv]}
  - name: history
    then: [set: {claimed: {expr: "sum(claims.cost)"}}]
  - name: claims-loading
    when: {key: claimed, greaterThan: 0}
    then: [set: {loading: {expr: "loading + min(round(claimed / 20000, 2), 0.6)"}}]
  - name: points-loading
    when: {key: points, greaterThan: 3}
    then: [set: {loading: {expr: "loading + 0.04 * (points - 3)"}}]
  - {name: garaged, when: {key: parking, equals: garage}, then: [set: {discount: 0.05}]}
  - name: little-driven
    when: [{key: distance, lessThan: 8000}, {key: band, in: [mid, senior]}]
    then: [set: {discount: {expr: "discount + 0.07"}}]
  - name: premium
    then:
      - set:
          net: {expr: "round(base * factor * loading * (1 - discount) - excess * 0.1, 2)"}
          premium: {expr: "round(max(net, 150) * 1.255, 2)"}
  - name: monthly
    then:
      - set:
          monthly: {expr: "round(premium * 0.0075 / (1 - 1.0075 ** (0 - instalments)), 2)"}
          share: {expr: "round(premium / carValue, 4)"}
  - {name: uneconomic, when: {key: share, greaterThan: 0.6}, then: [append: {refusals: SHARE}]}
  - name: dear
    when: [{key: share, greaterThan: 0.3}, {key: share, lessOrEqual: 0.6}]
    then: [append: {referrals: SHARE}]
  - {name: high-excess, when: {expr: "excess > carValue * 0.2"}, then: [append: {referrals: EXCESS}]}
  - name: refuse
    when: {expr: "count(refusals) > 0"}
    then: [set: {decision: refuse}, stop: true]
  - name: refer
    when: {expr: "count(referrals) > 0"}
    then: [set: {decision: refer}, stop: true]
  - name: quote
    then: [set: {decision: quote, interest: {expr: "monthly * instalments - premium"}}]
