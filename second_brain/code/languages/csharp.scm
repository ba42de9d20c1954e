(namespace_declaration name: (_) @namespace)
(file_scoped_namespace_declaration name: (_) @namespace)
(using_directive) @using
(class_declaration name: (_) @name) @define.class
(record_declaration name: (_) @name) @define.class
(struct_declaration name: (_) @name) @define.struct
(interface_declaration name: (_) @name) @define.interface
(enum_declaration name: (_) @name) @define.enum
(delegate_declaration name: (_) @name) @define.type
(method_declaration name: (_) @name) @define.function
(constructor_declaration name: (_) @name) @define.function
(local_function_statement name: (_) @name) @define.function
(property_declaration name: (_) @name) @define.property
(invocation_expression function: [
  (identifier) @call
  (generic_name (identifier) @call)
  (member_access_expression name: [(identifier) @call (generic_name (identifier) @call)])
  (member_binding_expression name: (identifier) @call)
  (conditional_access_expression (member_binding_expression name: (identifier) @call))])
(object_creation_expression type: [(identifier) @call (generic_name (identifier) @call)])
