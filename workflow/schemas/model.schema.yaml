description: The marginals and their floor, which every fit shares.
stage: true
type: object
properties:
  marginals:
    description: The name of a set of published functions, or a function for each band. A copula needs one for every band.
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
        knees: {description: How many knees a double_schechter has. By default its two terms share one., enum: [1, 2]}
        slope: {description: The power of L in dn/dL at the faint end., type: number}
        alpha: {description: "Minus the slope, which may be given in its place.", type: number}
        log_l_star: {description: "The logarithm of the knee, in solar units.", type: number}
        log_phi_star: {description: "The logarithm of the scale of the density, per Mpc³.", type: number}
        sigma: {description: "The width of a saunders or log_normal form, in dex.", type: number, exclusiveMinimum: 0}
        beta: {description: How steeply a double_power_law or modified_schechter falls at its bright end., type: number, exclusiveMinimum: 0}
        slope2: {description: The slope of a double_schechter's second term., type: number}
        alpha2: {description: Minus slope2., type: number}
        log_l_star2: {description: The logarithm of the second term's knee., type: number}
        log_phi_star2: {description: The logarithm of the second term's scale., type: number}
  n0:
    description: The number of galaxies per Mpc³ among which a copula counts ranks. By default it is 0.1, or more if that floor would shape a fitted marginal.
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
