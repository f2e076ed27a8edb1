description: The top level of a config. Any setting of a sample may also stand here, and then applies to every sample.
type: object
properties:
  analysis: {type: string}
  mirror: {type: string}
  samples: {type: object, minProperties: 1, additionalProperties: {type: object}}
  override: {type: object, additionalProperties: {type: object}}
  sources: {type: object, additionalProperties: {type: object}}
