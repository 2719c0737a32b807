#pragma once

#include "sema/resolve/interface/analysis.h"

/// Records and classes: their instantiations, fields and methods.
namespace toyc::sema {

/// What the name of a record or class means: a type, or a pattern if it is generic or a class.
Value typeNamedBy(Context& context, Aggregate& aggregate);
const std::vector<const FieldDeclaration*>& genericsOf(Context& context, Aggregate& aggregate);
/// Arguments that are None take their defaults. Null if one has none.
Composite* instantiate(Context& context, Aggregate& aggregate, Values arguments);
/// Finds the types of the fields. A class does so at first need, since they may refer to its subclasses.
void completeFields(Context& context, Composite& composite);
/// Null if the type is no record or class.
Composite* compositeOf(const Context& context, const Type* type);
Composite& rootClass(Context& context);
Aggregate& coreAggregate(Context& context, Name name);
bool isClassPattern(const Value& value);
bool hasAttribute(const ast::Stmt& statement, Name name);

/// A scope in which a field's type and initializer see the other fields of `self`.
Scope* fieldScope(Context& context, const Composite& composite, const Value& self);
std::optional<size_t> findField(const Composite& composite, Name name);
/// The index of the first field that this composite declares itself.
size_t firstOwnField(const Composite& composite);
/// The field as a place, whether or not it is constant.
Value fieldAt(Context& context, const Value& object, size_t index);
/// The methods that this aggregate declares, in its body or outside.
Procs ownMethods(Context& context, Aggregate& aggregate, Name name);
/// The methods with this name that might apply to a value or type.
Procs methodsFor(Context& context, const Value& receiver, Name name);

// interfaces.cpp

bool isInterface(const Value& value);
/// Declares the names of an interface's own types and of its associated ones, for its default procs.
void declareInterfaceTypes(Context& context, Aggregate& interface);
/// For `A implements I(B)`, the tuple type `(A, B)`; with no arguments, `A`.
Value implementer(Context& context, const Value& type, const Value& interface);
/// Whether the type's declaration, a superclass's or an `implements` statement says so.
bool implements(Context& context, const Type* type, const Aggregate& interface);
/// If the current proc is constrained by an interface that requires a proc of this name, and its call sees a
/// statement that implements that interface: the procs that the call sees.
std::vector<Procs> procsOfImplementation(Context& context, Name name);
/// Reports each proc that the interface requires and the type lacks.
void checkImplementation(Context& context, const Value& type, const Value& interface);

}  // namespace toyc::sema
