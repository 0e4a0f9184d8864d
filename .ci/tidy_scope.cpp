// A plugin for clang-tidy that keeps its checks to the files whose findings it prints: the source, and the headers that
// match the regular expression given as the plugin's argument. Without it, each check walks all of the standard
// library, Eigen, statigrad and their instantiations again for every source, which takes longer than compiling them.

#include <memory>
#include <string>
#include <vector>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <llvm/Support/Regex.h>

namespace {

// NOLINTBEGIN(readability-identifier-naming): the overridden names are Clang's.

class NarrowScope : public clang::ASTConsumer {
 public:
  explicit NarrowScope(const std::string& headers) : headers_(headers) {}

  void HandleTranslationUnit(clang::ASTContext& context) override {
    const clang::SourceManager& sources = context.getSourceManager();
    std::vector<clang::Decl*> scope;
    for (clang::Decl* declaration : context.getTranslationUnitDecl()->noload_decls()) {
      const clang::SourceLocation place = sources.getExpansionLoc(declaration->getLocation());
      if (place.isInvalid() || sources.isInSystemHeader(place)) continue;
      if (sources.isInMainFile(place) || headers_.match(sources.getFilename(place))) scope.push_back(declaration);
    }
    context.setTraversalScope(scope);
  }

 private:
  llvm::Regex headers_;
};

class Plugin : public clang::PluginASTAction {
 public:
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const clang::CompilerInstance& /*compiler*/, const std::vector<std::string>& arguments) override {
    if (!arguments.empty()) headers_ = arguments.front();
    return true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<NarrowScope>(headers_);
  }

 private:
  std::string headers_ = "^$";
};

// NOLINTEND(readability-identifier-naming)

const clang::FrontendPluginRegistry::Add<Plugin> registration("scope", "checks only the files that are reported");

}  // namespace
