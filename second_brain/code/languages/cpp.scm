(class_specifier name: (_) @name body: (_)) @define.class
(namespace_definition name: (_) @name) @define.module
(alias_declaration name: (_) @name) @define.type
(field_declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))
  (reference_declarator (function_declarator))]) @function
(call_expression function: (qualified_identifier
  name: [(identifier) @call (qualified_identifier name: (identifier) @call)]))
(call_expression function: (template_function name: (_) @call))
(new_expression type: (type_identifier) @call)
