(class_specifier name: (type_identifier) @name body: (_)) @definition.class
(namespace_definition name: (namespace_identifier) @name) @definition.module
(namespace_definition name: (nested_namespace_specifier (namespace_identifier) @name .))
  @definition.module
(alias_declaration name: (_) @name type: (_) @type) @definition.type
(concept_definition name: (_) @name) @definition.type
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)

(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: [(field_identifier) (destructor_name) (operator_name)] @name)
    (_ (function_declarator declarator: [(identifier) (field_identifier) (operator_name)] @name))
  ]) @definition.function
(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: [
      (qualified_identifier
        scope: (_) @owner name: [(identifier) (destructor_name) (operator_name)] @name)
      (qualified_identifier name: (qualified_identifier scope: (_) @owner name: (_) @name))])
    (_ (function_declarator declarator: [
      (qualified_identifier scope: (_) @owner name: [(identifier) (operator_name)] @name)
      (qualified_identifier name: (qualified_identifier scope: (_) @owner name: (_) @name))]))
  ]) @definition.function
(field_declaration
  type: (_) @type
  declarator: [
    (function_declarator declarator: [(field_identifier) (operator_name)] @name)
    (_ (function_declarator declarator: [(field_identifier) (operator_name)] @name))
  ]) @declaration.method
(declaration
  type: (_)? @type
  declarator: [
    (function_declarator declarator: [(destructor_name) (operator_name)] @name)
    (reference_declarator (function_declarator declarator: (identifier) @name))
  ]) @declaration.function
(field_declaration type: (_) @type declarator: (reference_declarator (field_identifier) @name))
  @definition.field

(type_parameter_declaration (type_identifier) @parameter)
(optional_type_parameter_declaration name: (_) @parameter)

(lambda_expression) @scope.function
[(for_range_loop) (catch_clause)] @scope
(catch_clause parameters: (_ (_ type: (_) @type declarator: (_) @local)))
(init_declarator declarator: [(structured_binding_declarator) @local
                              (reference_declarator (structured_binding_declarator) @local)])
(lambda_expression declarator: (_ parameters: (_ (_ type: (_) @type declarator: (_) @local))))
(for_range_loop type: (_) @type declarator: (_) @local right: (_) @elements)

(using_declaration) @directive
