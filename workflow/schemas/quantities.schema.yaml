description: Questions to put to the smooth fit. Changing one refits nothing.
stage: true
type: object
properties:
  quantities:
    description: The questions by name. Each gets a table, a figure and a place on the sample's page.
    type: object
    propertyNames:
      pattern: '^\w[\w-]{0,59}$'
      message: a quantity's name becomes a file's, so use only letters, digits, _ and -
    additionalProperties:
      type: object
      additionalProperties: false
      message: give exactly one of `of`, `correlate` and `function`
      oneOf: [{required: [of]}, {required: [correlate]}, {required: [function]}]
      properties:
        of: {description: A band or an expression of bands., type: string}
        correlate: {description: Two bands or expressions., type: array, minItems: 2, maxItems: 2, items: {type: string}}
        function: {description: The band whose luminosity or mass function to give., type: string}
        at:
          description: The bands or expressions to hold, each with its values. A blank stands for 25 across the data.
          type: object
          additionalProperties: {type: [number, array], maxItems: 200, items: {type: number}}
        z: {description: The redshifts at which to answer. By default it is the sample's median., type: [number, array], minItems: 1, maxItems: 8, items: {type: number}}
        label: {description: Its name on the page and in the figure., type: string}
        published:
          description: A published curve to draw beside it.
          type: object
          additionalProperties: false
          required: [curve, citation]
          properties:
            curve: {description: An expression of the bands that are held., type: string}
            citation: {description: "Its source, such as `Whitaker et al. 2017, ApJ 850, 208`.", type: string}
        show:
          description: The column of `of` to draw. By default the median, or the mean of a condition.
          enum: [median, mean, scatter, p16, p84]
