(module name: (_) @name) @define.module
(class name: (_) @name) @define.class
(method name: (_) @name) @define.function
(singleton_method name: (_) @name) @define.function
(assignment left: (constant) @bind)
(call !receiver method: (identifier) @name arguments: (argument_list . (string . (string_content) @require .))
  (#any-of? @name "require" "require_relative" "load"))
(call !receiver method: (identifier) @name arguments: (argument_list (string . (string_content) @require .))
  (#eq? @name "autoload"))
(call method: (identifier) @call)
; A call with no arguments reads as a name.
(body_statement (identifier) @call)
