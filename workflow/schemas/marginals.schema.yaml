description: The nonparametric marginals.
stage: true
type: object
properties:
  nonparametric:
    description: Settings of 1/Vmax, SWML and C⁻.
    type: object
    additionalProperties: false
    properties:
      bin_width:
        description: The width of the reported bins, in dex.
        type: number
        minimum: 0.02
        maximum: 2
        default: 0.25
      replicates:
        description: Bootstrap replicates for the errors of C⁻. Very large samples get fewer, down to 50.
        type: integer
        minimum: 20
        maximum: 10000
        default: 200
  published:
    description: For a band, a published function to draw beside ours.
    type: object
    additionalProperties:
      type: object
      required: [source]
      additionalProperties: false
      properties:
        source:
          description: >-
            A source with the columns luminosity (linear, solar), phi and phi_err (per Mpc³ and dex); or log_l,
            log_phi, log_phi_low and log_phi_high.
          type: string
        h0:
          description: The Hubble constant of its values, 70 if not given. They are converted to the sample's.
          type: number
          minimum: 10
          maximum: 200
