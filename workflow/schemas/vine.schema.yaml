description: The vine of a sample with three or more bands.
stage: true
type: object
properties:
  vine:
    description: Settings of the vine. A search chooses whatever `order` and `pairs` leave open.
    type: object
    additionalProperties: false
    moved: {given: given, ignore_errors: ignore_errors, hold: joint.hold, priors: joint.priors}
    properties:
      order: &order
        description: The roots of a C-vine's trees, or the path of a D-vine's first tree.
        type: array
        minItems: 3
        uniqueItems: true
        items: {type: string}
      kind: &kind
        description: In a C-vine one band is linked to all the others, and in a D-vine the bands form a chain. With an order the default is C; without one, both are tried.
        enum: [C, D]
      pairs: &pairs
        description: "The family of each stated edge, as in `hi,h2: frank` or `hi,h2: {family: joe, rotation: 180}`."
        type: object
        additionalProperties:
          anyOf:
            - &family {description: A copula family., type: string, enum: [gaussian, student, fgm, clayton, gumbel, frank, joe, bb1, bb7, bb8]}
            - type: object
              required: [family]
              additionalProperties: false
              properties:
                family: *family
                rotation: {description: "The copula's rotation, in degrees.", enum: [0, 90, 180, 270]}
      families: &families
        description: The candidates for the other edges; all ten by default.
        type: array
        minItems: 1
        items: *family
      criterion:
        description: What ranks the vines.
        enum: [aic, bic]
        default: aic
      compare:
        description: Further vines to fit to the same sample with the given marginals, by name.
        type: object
        additionalProperties:
          type: object
          additionalProperties: false
          properties: {order: *order, kind: *kind, pairs: *pairs, families: *families}
        default: {}
      helium:
        description: The factors that take the sample's gas masses to masses with helium, for the summed functions.
        type: object
        additionalProperties: false
        properties:
          hi: {description: The factor for the atomic gas., type: number, minimum: 1, maximum: 2, default: 1.36}
          h2: {description: The factor for the molecular gas., type: number, minimum: 1, maximum: 2, default: 1.0}
      predict:
        description: The band to predict from the others; the last by default.
        type: string
