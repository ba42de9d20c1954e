; What JavaScript and TypeScript share. A function or an object takes the name that it is given.
(variable_declarator name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)] @define.function)
(variable_declarator name: (identifier) @name value: (class) @define.class)
(pair key: (property_identifier) @name
  value: [(arrow_function) (function_expression)] @define.function)
(program (lexical_declaration (variable_declarator name: (identifier) @name
  value: (object) @define.object)))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name
  value: (object) @define.object)))
(assignment_expression left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)] @attached)

(function_declaration name: (_) @name) @define.function
(generator_function_declaration name: (_) @name) @define.function
(function_expression name: (_) @name) @define.function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @define.function
[(arrow_function) (function_expression) (generator_function) (method_definition)] @define.function
(class_declaration name: (_) @name) @define.class
(class name: (_)? @name) @define.class
(object) @define.object
[(statement_block) (for_statement) (for_in_statement) (catch_clause)] @scope

(arrow_function parameter: (_) @parameter)
(catch_clause parameter: (_) @bind)
(for_in_statement left: (_) @bind right: (_) @each)
(pair key: (property_identifier) @bind
  value: [(identifier) (member_expression) (call_expression) (new_expression) (object)] @value)
(object (shorthand_property_identifier) @shorthand)
(assignment_expression) @assignment
(return_statement (_) @return)

(call_expression function: (_) @call)
(new_expression constructor: (_) @call)
(arguments (identifier) @reference)
(decorator (identifier) @reference)
(call_expression function: (member_expression object: (_) @reference property: (_) @_how)
  (#any-of? @_how "call" "apply"))
(call_expression function: (member_expression) @_create arguments: (arguments . (_) @value)
  (#eq? @_create "Object.create")) @created
(import_statement) @import
(export_statement) @export
(call_expression function: [(identifier) (import)] @_load arguments: (arguments . (string) @load)
  (#any-of? @_load "require" "import"))
