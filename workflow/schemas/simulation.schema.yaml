description: A simulated sky that takes the place of the sample's sources. No fit reads these settings.
stage: true
type: object
properties:
  simulation:
    description: The true model, and how the surveys observe it.
    type: object
    required: [survey, marginals, z_range, area_deg2]
    if: {properties: {survey: {const: gas}}}
    then: {required: [vine]}
    else: {required: [rho]}
    additionalProperties: false
    properties:
      survey: {enum: [iras_galex, akari_galex, cdfs_z07, cdfs_z10, gas], description: Whose catalogues to write.}
      marginals: {type: string, description: The true marginals.}
      n0: {type: number, exclusiveMinimum: 0, description: "The true floor, in galaxies per Mpc³."}
      rho: {type: number, exclusiveMinimum: -1, exclusiveMaximum: 1, description: The true correlation.}
      vine:
        description: The true vine of the gas survey.
        type: object
        required: [order, pairs]
        additionalProperties: false
        properties:
          kind: {enum: [C, D], description: C by default.}
          order: {type: array, items: {enum: [mstar, hi, h2]}, description: "The bands, root first."}
          pairs:
            description: A family and its parameters for each pair.
            type: object
            additionalProperties: {type: object, required: [family, parameters]}
      z_range:
        description: The redshifts to fill.
        type: array
        items: {type: number, exclusiveMinimum: 0, maximum: 3}
        minItems: 2
        maxItems: 2
      area_deg2: {type: number, exclusiveMinimum: 0, maximum: 8000, description: The area that every survey covers.}
      overdensity:
        description: Multiplies the number of galaxies.
        type: number
        exclusiveMinimum: 0
        maximum: 100
      flux_error:
        description: Multiplies every catalogue's flux noise, and the errors that it reports.
        type: number
        exclusiveMinimum: 0
        maximum: 3
      flux_noise: {type: number, minimum: 0, maximum: 1, description: "A further scatter, unreported, in dex."}
      agn: {type: integer, minimum: 0, description: How many galaxies have a quasar's FUV luminosity.}
      lost_fraction:
        description: The share of true counterparts that a follow-up catalogue misses.
        type: number
        minimum: 0
        maximum: 1
      position_error: {type: number, minimum: 0, description: Multiplies every catalogue's position error.}
