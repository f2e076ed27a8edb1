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
      properties:
        form: {enum: [schechter, double_schechter, saunders, double_power_law, log_normal]}
        slope: {type: number}
        alpha: {type: number}
        log_l_star: {type: number}
        log_phi_star: {type: number}
        sigma: {type: number, exclusiveMinimum: 0}
        beta: {type: number, exclusiveMinimum: 1}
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
  ignore_errors:
    description: Fit the measured values, where by default their errors are folded in.
    type: boolean
