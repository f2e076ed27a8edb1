description: Scaling relations.
stage: true
type: object
properties:
  relations:
    description: The lines to fit. By default, each other band on the one that is given, selects or comes first.
    type: array
    items:
      type: object
      required: [y, x]
      additionalProperties: false
      properties:
        y: {description: The band to predict., type: string}
        x: {description: The band to predict it from., type: string}
        bend: {description: Let the slope change at a fitted x., type: boolean}
        pivot: {description: The log x at which the normalisation holds., type: number}
