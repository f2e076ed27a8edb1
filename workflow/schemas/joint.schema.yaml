description: The joint fit of marginals and copula, and what follows from it.
stage: true
type: object
properties:
  joint:
    description: Settings of the fit that frees the marginals together with the copula.
    type: object
    additionalProperties: false
    properties:
      family:
        description: The copula of the joint fit.
        enum: [gaussian, student, fgm, clayton, gumbel, frank, joe, bb1, bb7, bb8]
        default: gaussian
      rotation:
        description: The rotation of that copula, in degrees.
        enum: [0, 90, 180, 270]
        default: 0
      hold:
        description: >-
          Parameters (BAND.PARAMETER) or whole bands to keep at their given values.
          By default the band that is `given`, or else a vine's first.
        type: array
        items: {type: string}
      priors:
        description: For each BAND.PARAMETER, a standard deviation about its given value, or [mean, standard deviation].
        type: object
        additionalProperties:
          type: [number, array]
          exclusiveMinimum: 0
          items: {type: number}
          minItems: 2
          maxItems: 2
        default: {}
      evolve:
        description: Let each L* scale as (1+z)^q within the sample. By default it does if the data demand it.
        type: boolean
      anchor:
        description: What sets the scale of the density. With auto it is measured if the area is known, and otherwise taken from the published function.
        enum: [auto, measured, literature]
        default: auto
  sfr_per_luminosity:
    description: M☉/yr for one L☉ of each band. The defaults are those of Kennicutt & Evans 2012.
    type: object
    additionalProperties: {type: number, exclusiveMinimum: 0}
    default: {fuv: 1.71e-10, tir: 1.49e-10}
