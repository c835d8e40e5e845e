//! `#[derive(Element)]`, which `gangway-sdk` offers and documents.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, parse_macro_input, parse_quote};

/// Makes a struct an `Element`, if each of its fields is one.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    let mut input = parse_macro_input!(input as DeriveInput);
    let Data::Struct(data) = &input.data else {
        let cause = "only a struct can be an Element; send any other type with `send_value`";
        let error = syn::Error::new_spanned(&input.ident, cause);
        return error.into_compile_error().into();
    };
    let element = quote!(::gangway_sdk::Element);
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let members = data.fields.members();
    let bounds = &mut input.generics.make_where_clause().predicates;
    for field_type in &types {
        bounds.push(parse_quote!(#field_type: #element));
    }
    bounds.push(parse_quote!(Self: ::core::marker::Copy + 'static));
    let (name, (parameters, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    quote! {
        // SAFETY: it is made of elements, and describes each where it lies.
        #[automatically_derived]
        unsafe impl #parameters #element for #name #arguments #bounds {
            const BYTES: usize = 0 #(+ <#types as #element>::BYTES)*;

            fn describe(offset: usize, layout: &mut ::gangway_sdk::Layout) {
                #(<#types as #element>::describe(
                    offset + ::core::mem::offset_of!(Self, #members),
                    layout,
                );)*
            }
        }
    }
    .into()
}
