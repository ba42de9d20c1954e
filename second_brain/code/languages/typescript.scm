(public_field_definition name: (_) @name
  value: [(arrow_function) (function_expression)] @define.function)
(abstract_class_declaration name: (_) @name) @define.class
(interface_declaration name: (_) @name) @define.interface
(type_alias_declaration name: (_) @name value: (object_type)) @define.interface
(type_alias_declaration name: (_) @name value: (_) @returns) @define.type
(enum_declaration name: (_) @name) @define.enum
(internal_module name: (identifier) @name) @define.module
(module name: (_)) @define.module
(function_signature name: (_) @name) @define.function
(method_signature name: (property_identifier) @name) @define.function
(abstract_method_signature name: (property_identifier) @name) @define.function
[(function_type) (constructor_type) (call_signature) (construct_signature)] @define.function
(object_type) @shape

(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(type_parameter name: (_) @variable constraint: (constraint (_) @type)?)

(required_parameter pattern: (_) @parameter type: (_)? @type)
(optional_parameter pattern: (_) @parameter type: (_)? @type)
(variable_declarator name: (_) @bind type: (_)? @type value: (_)? @value)
(public_field_definition name: [(property_identifier) (private_property_identifier)] @bind
  type: (_)? @type value: (_)? @value)
(property_signature name: (property_identifier) @bind type: (_)? @type)
