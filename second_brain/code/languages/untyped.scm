(field_definition property: (_) @name
  value: [(arrow_function) (function_expression)] @define.function)
(class_heritage (_) @base)
(formal_parameters (_) @parameter)
(variable_declarator name: (_) @bind value: (_)? @value)
(field_definition property: (_) @bind value: (_)? @value)
