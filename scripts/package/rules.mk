# Installing and packaging.
PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
PLUGINDIR = $(BINDIR)/../lib/tns
DATADIR = $(PREFIX)/share
MANDIR = $(DATADIR)/man
DOCDIR = $(DATADIR)/doc/tns
BASHDIR = $(DATADIR)/bash-completion/completions
ZSHDIR = $(DATADIR)/zsh/site-functions
FISHDIR = $(DATADIR)/fish/vendor_completions.d
VIMDIR = $(DATADIR)/vim/vimfiles

VERSION = $(or $(shell sed -n 's/^.define VERSION "\(.*\)"$$/\1/p' src/cli/main.c), \
	$(error src/cli/main.c declares no VERSION))

.PHONY: install uninstall dist deb

# The files for shells and Vim get their words from the source, and so keep up with it.

PACKAGE := $(BUILD)/package
TEMPLATES := scripts/package/templates
FILLED := $(patsubst $(TEMPLATES)/%,$(PACKAGE)/%, \
	$(wildcard $(TEMPLATES)/*sh/* $(TEMPLATES)/vim/*/*))

$(BUILD)/scripts/package/names: %: %.o $(ALL_BUT_MAIN)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

$(PACKAGE)/names: $(BUILD)/scripts/package/names
	@mkdir -p $(@D)
	$< >$@

$(FILLED): $(PACKAGE)/%: scripts/package/fill.awk $(PACKAGE)/names $(TEMPLATES)/%
	@mkdir -p $(@D)
	$(AWK) -f $^ >$@

-include $(BUILD)/scripts/package/names.d

# All that is installed, a line to a folder: $(call ACTION,MODE,FOLDER,FILES).
define for_installed
$(call $(1),755,$(BINDIR),$(BUILD)/tns)
$(call $(1),644,$(MANDIR)/man1,$(filter %.1,$(MANUAL)))
$(call $(1),644,$(MANDIR)/man7,$(filter %.7,$(MANUAL)))
$(call $(1),644,$(DOCDIR),README.md)
$(call $(1),755,$(DOCDIR)/examples,$(wildcard scripts/examples/*.tns))
$(call $(1),644,$(BASHDIR),$(PACKAGE)/bash/tns)
$(call $(1),644,$(ZSHDIR),$(PACKAGE)/zsh/_tns)
$(call $(1),644,$(FISHDIR),$(PACKAGE)/fish/tns.fish)
$(call $(1),644,$(VIMDIR)/ftdetect,$(PACKAGE)/vim/ftdetect/tns.vim)
$(call $(1),644,$(VIMDIR)/ftplugin,$(PACKAGE)/vim/ftplugin/tns.vim)
$(call $(1),644,$(VIMDIR)/syntax,$(PACKAGE)/vim/syntax/tns.vim)
endef

# The folders that hold nothing but tns, innermost first. The others are shared, and stay.
define for_own_folders
$(call $(1),$(DOCDIR)/examples)
$(call $(1),$(DOCDIR))
$(call $(1),$(PLUGINDIR))
endef

# A path as one word for the shell. Not every shell expands the tilde in PREFIX=~/.local.
quoted = $(subst ''~/,"$$HOME"'/,$(if $(filter ~/%,$(firstword $(1))),')'$(subst ','\'',$(1))')
staged = $(if $(DESTDIR),$(call quoted,$(DESTDIR)))$(call quoted,$(1))

# Unlike `install -d`, mkdir leaves the mode of an existing folder alone.
put_files = umask 022 && mkdir -p $(call staged,$(2)) && install -m $(1) $(3) $(call staged,$(2))
remove_files = rm -f $(foreach name,$(notdir $(3)),$(call staged,$(2))/$(name))
remove_if_empty = rmdir $(call staged,$(1)) 2>/dev/null || true

# The plug-in is there only if an mpicc was. The program looks for it from its own folder.
install: all
	$(call for_installed,put_files)
	if [ -e $(MPI_PLUGIN) ]; then $(call put_files,644,$(PLUGINDIR),$(MPI_PLUGIN)); fi

uninstall:
	$(call for_installed,remove_files)
	$(call remove_files,644,$(PLUGINDIR),$(MPI_PLUGIN))
	$(call for_own_folders,remove_if_empty)

# Packages go to DISTDIR. DIST_URL is where the Homebrew formula is to fetch the tarball from.

DISTDIR ?= $(BUILD)/dist

dist: $(GEN)/lexer.c $(GEN)/parser.c
	scripts/package/dist $(VERSION) $(GEN) $(call quoted,$(DISTDIR)) $(call quoted,$(DIST_URL))

deb: all
	rm -rf $(PACKAGE)/deb
	$(MAKE) install DESTDIR=$(PACKAGE)/deb/debian/tns PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions \
		VIMDIR=/usr/share/vim/vimfiles/pack/dist-bundle/start/tns
	scripts/package/deb $(VERSION) $(PACKAGE)/deb $(call quoted,$(DISTDIR))
