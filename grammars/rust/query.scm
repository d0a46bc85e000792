(function_item name: (_) @name return_type: (_)? @type) @definition.function
(function_signature_item name: (_) @name return_type: (_)? @type) @declaration.function
(struct_item name: (_) @name body: (ordered_field_declaration_list)? @type) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(enum_variant name: (_) @name body: (ordered_field_declaration_list)? @type) @definition.variant
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name type: (_) @type) @definition.type
(associated_type name: (_) @name bounds: (_)? @type) @declaration.type
(mod_item name: (_) @name body: (_)) @definition.module
(macro_definition name: (_) @name) @definition.macro
(const_item name: (_) @name type: (_) @type) @definition.constant
(static_item name: (_) @name type: (_) @type) @definition.variable
(field_declaration name: (_) @name type: (_) @type) @definition.field
(impl_item type: (_) @owner) @definition.extension

(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds (_) @base))
(type_parameter name: (_) @parameter)
(type_parameter name: (_) @bounded bounds: (_) @bound)
(where_predicate left: (type_identifier) @bounded bounds: (_) @bound)

[(function_item) (function_signature_item) (closure_expression)] @scope.function
[(block) (match_arm) (for_expression) (while_expression) (function_type)] @scope
(if_expression consequence: (_) @until) @scope

(parameter pattern: (_) @local type: (_) @type)
(let_declaration pattern: (_) @local type: (_)? @type value: (_)? @value)
(closure_parameters [(identifier) (tuple_pattern) (reference_pattern) (mut_pattern)] @local)
(let_condition pattern: (_) @local value: (_) @value)
(for_expression pattern: (_) @local value: (_) @elements)
(match_expression value: (_) @value body: (match_block (match_arm pattern: (_) @local)))

[(attribute_item) (macro_definition) (use_declaration) (mod_item !body)] @directive
([(string_literal) (raw_string_literal)] @directive (#match? @directive "\\{"))
[(attribute_item) (inner_attribute_item) (lifetime) (label) (token_tree_pattern)] @ignore
(type_binding name: (_) @ignore)
