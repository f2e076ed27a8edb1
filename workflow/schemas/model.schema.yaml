description: The marginals and their floor, which every fit shares.
stage: true
type: object
properties:
  marginals:
    type: [string, object]
    additionalProperties:
      type: [string, object]
      required: [form]
      additionalProperties: false
      if: {properties: {form: {const: double_power_law}}}
      then: {properties: {beta: {exclusiveMinimum: 1}}}
      properties:
        form: {description: "A built-in form, or a function of your own as FILE.py:NAME.", type: string}
        start: {description: A first guess at each parameter of your own form., type: object, minProperties: 1, additionalProperties: {type: number}}
        knees: {enum: [1, 2]}
        slope: {type: number}
        alpha: {type: number}
        log_l_star: {type: number}
        log_phi_star: {type: number}
        sigma: {type: number, exclusiveMinimum: 0}
        beta: {type: number, exclusiveMinimum: 0}
        slope2: {type: number}
        alpha2: {type: number}
        log_l_star2: {type: number}
        log_phi_star2: {type: number}
  n0:
    description: By default 0.1, raised for as long as the floor shapes a fitted marginal.
    type: number
    exclusiveMinimum: 0
  given:
    description: The band that the sample was chosen on, by any rule; every fit is conditional on it.
    type: string
  evolve:
    description: Whether the fits change with redshift. By default they do as far as the data demand.
    type: boolean
  ignore_errors:
    description: Fit the measured values, where by default their errors are folded in.
    type: boolean
